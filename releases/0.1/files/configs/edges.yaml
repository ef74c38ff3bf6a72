name: edges
stages:
  cam:
    type: camera
    fallback: test
  gray:
    type: convert
    from: cam
    format: gray8
  smooth:
    type: blur
    from: gray
    sigma: 1.4
  gradient:
    type: sobel
    from: smooth
  edges:
    type: threshold
    from: gradient
    value: 60
  screen:
    type: display
    from: edges
    snapshot: ../out/edges.png
