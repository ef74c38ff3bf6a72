stages:
  cam: {type: test, pattern: ball, size: 320x180, frames: 12, live: false}
  moves: {type: motion, from: cam, min_area: 10}
  ids: {type: track, from: moves}
  log: {type: results, from: ids, path: air.jsonl}
  box: {type: blackbox, from: [cam, ids], results_only: [ids], path: box.mcap, compression: zstd}
  rec: {type: record, from: cam, path: clip.mp4, codec: h264, bitrate: 2M}
  end: {type: discard, from: {stage: cam, when: moves, max_fps: 10}}
