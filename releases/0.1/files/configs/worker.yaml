name: worker
stages:
  frames:
    type: nats-in
    url: &server nats://127.0.0.1:4222
    subject: drone1.frames
    group: tags
  tags:
    type: apriltag
    from: frames
  answer:
    type: nats-out
    from: tags
    url: *server
    subject: drone1.answers
    send: results
