stages:
  cam: {type: file, path: clip.mp4, loop: false, realtime: false}
  end: {type: discard, from: [cam]}
