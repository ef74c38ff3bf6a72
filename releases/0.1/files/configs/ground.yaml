name: ground
stages:
  reports:
    type: nats-in
    url: nats://127.0.0.1:4222
    subject: drone1.results
  log:
    type: results
    from: reports
    path: "-"
