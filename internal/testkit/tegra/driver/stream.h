// Streams are as late as CUDA allows: work is done only when somebody waits for it, and then
// only that work and what it was told to wait for. So a missing fence always shows.

struct Stream;
typedef std::function<void(Stream *)> Work;
typedef std::vector<Work> Graph;

// A stream is never deleted, because events outlive it.
struct Stream {
  std::deque<Work> waiting;
  uint64_t given = 0, done = 0;
  Graph *capture = nullptr;
};

// A point in a stream's work.
struct Mark {
  Stream *stream = nullptr;
  uint64_t count = 0;
};

struct Event {
  Mark mark;
  bool asked = false;
  bool timed = false;
  std::shared_ptr<int64_t> passed;  // in nanoseconds, once the stream has come to it
};

static std::set<Stream *> streams;
static uint64_t unfinished;  // in all streams

static void protect_managed();
static void forget_stream(Stream *);

static Mark mark(Stream *s) { return {s, s->given}; }

static int enqueue(Stream *s, Work work) {
  if (!streams.count(s)) return INVALID_VALUE;
  if (s->capture) return s->capture->push_back(work), OK;
  s->waiting.push_back(work);
  s->given++, unfinished++;
  protect_managed();
  return OK;
}

static void reach(Mark m) {
  for (Stream *s = m.stream; s && s->done < m.count; s->done++, unfinished--) {
    s->waiting.front()(s);
    s->waiting.pop_front();
  }
  protect_managed();
}

static int wait_for(Stream *s, Mark m) {
  return enqueue(s, [m](Stream *) { reach(m); });
}

static void finish_all() {
  for (Stream *s : streams) reach(mark(s));
}

API cuStreamCreate(Stream **s, unsigned) {
  ENTER;
  return streams.insert(*s = new Stream), OK;
}

API cuStreamSynchronize(Stream *s) {
  ENTER;
  return streams.count(s) ? (reach(mark(s)), OK) : INVALID_VALUE;
}

API cuStreamDestroy_v2(Stream *s) {
  ENTER;
  if (!streams.erase(s)) return INVALID_VALUE;
  reach(mark(s));
  return forget_stream(s), OK;
}

API cuEventCreate(Event **e, unsigned flags) { return *e = new Event, (*e)->timed = !(flags & 2), OK; }
API cuEventDestroy_v2(Event *e) { return delete e, OK; }

API cuEventRecord(Event *e, Stream *s) {
  ENTER;
  if (e->timed) {
    auto passed = e->passed = std::make_shared<int64_t>(0);
    enqueue(s, [passed](Stream *) { *passed = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); });
  }
  return e->mark = mark(s), e->asked = false, OK;
}

API cuEventElapsedTime(float *milliseconds, Event *start, Event *end) {
  ENTER;
  if (!start->passed || !end->passed) return INVALID_VALUE;
  if (!*start->passed || !*end->passed) return NOT_READY;
  return *milliseconds = (*end->passed - *start->passed) / 1e6, OK;
}

API cuStreamWaitEvent(Stream *s, Event *e, unsigned) {
  ENTER;
  return wait_for(s, e->mark);
}

// The first question about unfinished work gets a no.
API cuEventQuery(Event *e) {
  ENTER;
  if (e->mark.stream && e->mark.stream->done < e->mark.count && !e->asked) return e->asked = true, NOT_READY;
  return reach(e->mark), OK;
}

API cuStreamBeginCapture_v2(Stream *s, int) {
  ENTER;
  return s->capture = new Graph, OK;
}

API cuStreamEndCapture(Stream *s, Graph **g) {
  ENTER;
  return *g = s->capture, s->capture = nullptr, OK;
}

API cuGraphInstantiate(Graph **ready, Graph *g, void *, char *, size_t) { return *ready = new Graph(*g), OK; }
API cuGraphDestroy(Graph *g) { return delete g, OK; }
API cuGraphExecDestroy(Graph *g) { return delete g, OK; }

API cuGraphLaunch(Graph *g, Stream *s) {
  ENTER;
  for (const Work &work : *g) {
    if (int status = enqueue(s, work)) return status;
  }
  return OK;
}
