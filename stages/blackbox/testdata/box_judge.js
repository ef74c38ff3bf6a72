// Reads the MCAP files that are named, with Foxglove's libraries, and prints what they hold as JSON.
// Each file is read as a stream, with every CRC checked. A finished one is also read by its index,
// and the two must agree.
const assert = require("node:assert");
const fs = require("node:fs");
const { McapStreamReader, McapIndexedReader } = require("@mcap/core");
const { loadDecompressHandlers } = require("@mcap/support");
const { parse } = require("@foxglove/rosmsg");
const { MessageReader, MessageWriter } = require("@foxglove/rosmsg2-serialization");

const text = (bytes) => Buffer.from(bytes).toString();
const identity = (m) => [m.logTime, m.channelId, m.sequence, Buffer.from(m.data).toString("base64")].join();

function stream(bytes, decompressHandlers) {
  const reader = new McapStreamReader({ decompressHandlers, validateCrcs: true, includeChunks: true });
  const file = { messages: [], attachments: [], chunks: [], metadata: [] };
  const schemas = new Map(), channels = new Map(), raw = [];
  reader.append(bytes);
  for (let r; (r = reader.nextRecord()); ) {
    switch (r.type) {
      case "Header":
        file.profile = r.profile;
        break;
      case "Metadata":
        file.metadata.push({ name: r.name, values: Object.fromEntries(r.metadata) });
        break;
      case "Attachment":
        file.attachments.push({ name: r.name, text: text(r.data) });
        break;
      case "Schema": {
        assert.equal(r.encoding, "ros2msg");
        const types = parse(text(r.data), { ros2: true });
        schemas.set(r.id, { name: r.name, reader: new MessageReader(types), writer: new MessageWriter(types) });
        break;
      }
      case "Channel":
        assert.equal(r.messageEncoding, "cdr");
        channels.set(r.id, r);
        break;
      case "Chunk":
        assert.notEqual(r.uncompressedCrc, 0);
        file.chunks.push(r.compression);
        break;
      case "Message": {
        const channel = channels.get(r.channelId), schema = schemas.get(channel.schemaId);
        const value = schema.reader.readMessage(r.data);
        // The library writes only ASCII text rightly.
        assert(Buffer.from(r.data).equals(schema.writer.writeMessage(value)), `${channel.topic} is not as the library writes it`);
        raw.push(r);
        file.messages.push({
          topic: channel.topic, stage: channel.metadata.get("stage"), type: schema.name,
          seq: r.sequence, time: r.logTime, chunk: file.chunks.length - 1, value,
        });
      }
    }
  }
  file.finished = reader.done();
  return { file, raw };
}

async function compareIndex(bytes, decompressHandlers, file, raw) {
  const readable = { size: async () => BigInt(bytes.length), read: async (at, n) => bytes.subarray(Number(at), Number(at + n)) };
  const reader = await McapIndexedReader.Initialize({ readable, decompressHandlers });
  assert.notEqual(reader.footer.summaryCrc, 0);
  const indexed = [], attachments = [], metadata = [];
  for await (const m of reader.readMessages({ validateCrcs: true })) indexed.push(identity(m));
  for await (const a of reader.readAttachments({ validateCrcs: true })) attachments.push({ name: a.name, text: text(a.data) });
  for await (const m of reader.readMetadata()) metadata.push({ name: m.name, values: Object.fromEntries(m.metadata) });
  assert.deepEqual([indexed.sort(), attachments, metadata], [raw.map(identity).sort(), file.attachments, file.metadata]);

  const times = raw.map((m) => m.logTime).sort((a, b) => Number(a - b)), counts = new Map();
  for (const m of raw) counts.set(m.channelId, (counts.get(m.channelId) ?? 0n) + 1n);
  assert.deepStrictEqual(reader.statistics, {
    type: "Statistics", messageCount: BigInt(raw.length), schemaCount: reader.schemasById.size, channelCount: counts.size,
    attachmentCount: attachments.length, metadataCount: metadata.length, chunkCount: file.chunks.length,
    messageStartTime: times[0], messageEndTime: times.at(-1), channelMessageCounts: counts,
  });
  for (const [op, group] of reader.summaryOffsetsByOpcode) assert.equal(bytes[group.groupStart], op);
}

// Integers keep all their digits, and bytes become base64.
function plain(_, v) {
  if (typeof v == "bigint") return `#${v}#`;
  if (typeof v == "number" && !isFinite(v)) return String(v);
  if (v instanceof Uint8Array) return Buffer.from(v).toString("base64");
  return ArrayBuffer.isView(v) ? Array.from(v) : v;
}

loadDecompressHandlers().then(async (handlers) => {
  const files = [];
  for (const path of process.argv.slice(2)) {
    const bytes = new Uint8Array(fs.readFileSync(path));
    const { file, raw } = stream(bytes, handlers);
    if (file.finished) await compareIndex(bytes, handlers, file, raw);
    files.push(file);
  }
  console.log(JSON.stringify(files, plain).replace(/"#(-?\d+)#"/g, "$1"));
}).catch((e) => {
  console.error(String(e.stack ?? e).slice(0, 2000));
  process.exit(1);
});
