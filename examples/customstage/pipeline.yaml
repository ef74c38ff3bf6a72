stages:
  cam: {type: test, size: 640x480, frames: 5, live: false}
  bright: {type: gain, from: cam, factor: 1.5}
  spot: {type: glare, from: bright, level: 250}
  save:
    type: images
    from: {stage: spot, when: spot}
    path: out/%03d.png
