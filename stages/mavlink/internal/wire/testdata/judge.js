// Reads and writes packets with node-mavlink, from a request in JSON: the first argument.
const mav = require('node-mavlink')

const { common, minimal } = mav
const classes = { ...minimal.REGISTRY, ...common.REGISTRY }
const { write, read } = JSON.parse(process.argv[2])

function encode({ id, fields, form }) {
  const message = new classes[id]()
  for (const { name, type } of classes[id].FIELDS) {
    if (name in fields) message[name] = type.includes('64') ? BigInt(fields[name]) : fields[name]
  }
  if (form === 'v1') return new mav.MavLinkProtocolV1(7, 9).serialize(message, 5)
  if (form === 'v2') return new mav.MavLinkProtocolV2(7, 9).serialize(message, 5)
  const protocol = new mav.MavLinkProtocolV2(7, 9, mav.MavLinkProtocolV2.IFLAG_SIGNED)
  return protocol.sign(protocol.serialize(message, 5), 1, mav.MavLinkPacketSignature.key('test'), Date.UTC(2025, 0))
}

async function decode(bytes) {
  const found = []
  const splitter = new mav.MavLinkPacketSplitter()
  splitter.end(bytes)
  for await (const { header, protocol, payload } of splitter.pipe(new mav.MavLinkPacketParser())) {
    found.push({ id: header.msgid, from: [header.sysid, header.compid, header.seq], fields: protocol.data(payload, classes[header.msgid]) })
  }
  return found
}

decode(Buffer.from(read, 'base64')).then(found => console.log(JSON.stringify({
  written: write.map(w => encode(w).toString('base64')),
  found,
  values: [
    minimal.MavType.ANTENNA_TRACKER, minimal.MavType.GCS, minimal.MavType.ONBOARD_CONTROLLER, minimal.MavType.GIMBAL,
    minimal.MavAutopilot.ARDUPILOTMEGA, minimal.MavAutopilot.INVALID, minimal.MavAutopilot.PX4,
    common.MavFrame.LOCAL_NED, common.MavFrame.BODY_FRD, minimal.MavState.ACTIVE, common.MavCmd.SET_MESSAGE_INTERVAL,
    common.MavSensorOrientation.PITCH_270 ?? common.MavSensorOrientation.ROTATION_PITCH_270,
    common.MavDistanceSensor.UNKNOWN, common.LandingTargetType.VISION_FIDUCIAL,
  ],
}, (_, value) => typeof value === 'bigint' ? Number(value) : value)))
