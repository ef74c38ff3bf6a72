# pipectl runs this as it is. The program replaces cam by its own frames, and reads small.
stages:
  cam: {type: test, size: 640x480}
  small: {type: resize, from: cam, size: 160x120}
  end: {type: discard, from: small}
