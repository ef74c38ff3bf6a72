# Pincushion distortion, so that undistorting leaves black corners.
image_width: 320
image_height: 240
camera_matrix: {rows: 3, cols: 3, data: [250, 0, 159.5, 0, 250, 119.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.3, 0, 0, 0, 0]}
