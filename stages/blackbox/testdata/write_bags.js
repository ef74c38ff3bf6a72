// Writes the ROS 2 bags that a JSON file describes, with libraries that know nothing of eglpipe.
// usage: NODE_PATH=$EGLPIPE_NODE_MCAP/node_modules node write_bags.js BAGS.json
const fs = require("fs");
const { McapWriter, TempBuffer } = require("@mcap/core");
const { parse } = require("@foxglove/rosmsg");
const { MessageWriter } = require("@foxglove/rosmsg2-serialization");
const { CdrWriter, EncapsulationKind } = require("@foxglove/cdr");
const zstd = require("@foxglove/wasm-zstd");
const { execFileSync } = require("child_process");

const part = (name, fields) => `\n${"=".repeat(80)}\nMSG: ${name}\n${fields}`;
const header =
  part("std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id") +
  part("builtin_interfaces/Time", "int32 sec\nuint32 nanosec");
const schemas = {
  Image: "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\nuint8 is_bigendian\nuint32 step\nuint8[] data" + header,
  CompressedImage: "std_msgs/Header header\nstring format\nuint8[] data" + header,
  CameraInfo:
    "std_msgs/Header header\nuint32 height\nuint32 width\nstring distortion_model\nfloat64[] d\nfloat64[9] k\nfloat64[9] r\n" +
    "float64[12] p\nuint32 binning_x\nuint32 binning_y\nsensor_msgs/RegionOfInterest roi" + header +
    part("sensor_msgs/RegionOfInterest", "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify"),
  Temperature: "std_msgs/Header header\nfloat64 temperature\nfloat64 variance" + header,
};
const writers = Object.fromEntries(Object.entries(schemas).map(([type, text]) => [type, new MessageWriter(parse(text, { ros2: true }))]));

// MessageWriter knows only little-endian CDR.
function bigEndianImage(m) {
  const w = new CdrWriter({ kind: EncapsulationKind.CDR_BE });
  w.int32(m.header.stamp.sec).uint32(m.header.stamp.nanosec).string(m.header.frame_id);
  w.uint32(m.height).uint32(m.width).string(m.encoding).uint8(m.is_bigendian ?? 0).uint32(m.step).uint8Array(m.data, true);
  return w.data;
}

async function write(bag) {
  const out = new TempBuffer();
  const pack = { zstd: (b) => zstd.compress(b), lz4: (b) => execFileSync("lz4", ["-c", "-BD", "-B4"], { input: b }) }[bag.Compression];
  const writer = new McapWriter({
    writable: out, chunkSize: 2000, ...bag.Options,
    compressChunk: pack && ((b) => ({ compression: bag.Compression, compressedData: pack(b) })),
  });
  await writer.start({ profile: "ros2", library: "write_bags.js" });
  const channels = {};
  for (const m of bag.Messages) {
    channels[m.Topic] ??= await writer.registerChannel({
      topic: m.Topic, messageEncoding: "cdr", metadata: new Map(),
      schemaId: await writer.registerSchema({ name: "sensor_msgs/msg/" + m.Type, encoding: "ros2msg", data: Buffer.from(schemas[m.Type]) }),
    });
    const stamp = BigInt(m.Stamp), logTime = BigInt(m.Logged);
    const value = { ...m.Fields, header: { stamp: { sec: Number(stamp / 1000000000n), nanosec: Number(stamp % 1000000000n) }, frame_id: "eye" } };
    value.data = Buffer.from(value.data ?? "", "base64");
    let data = bag.BigEndian && m.Type == "Image" ? bigEndianImage(value) : writers[m.Type].writeMessage(value);
    if (bag.EachMessage) data = zstd.compress(data);
    await writer.addMessage({ channelId: channels[m.Topic], sequence: 0, logTime, publishTime: logTime, data });
  }
  await writer.end();
  fs.writeFileSync(bag.Path, out.get());
}

(async () => {
  await zstd.isLoaded;
  for (const bag of JSON.parse(fs.readFileSync(process.argv[2]))) await write(bag);
})();
