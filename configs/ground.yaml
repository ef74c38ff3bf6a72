# Prints what vehicle.yaml reports, as a line of JSON for each frame.
name: ground
stages:
  reports:
    type: nats-in
    url: nats://127.0.0.1:4222 # replace with your server
    subject: drone1.results
  log:
    type: results
    from: reports
    path: "-"
