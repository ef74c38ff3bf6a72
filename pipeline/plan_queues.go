package pipeline

import (
	"cmp"
	"slices"
)

// The default queue lengths. A live source keeps only its newest frame; a file reads ahead.
const (
	liveQueue  = 1
	fileQueue  = 2
	matchQueue = 3 // lets a live frame wait for a partner that takes longer to come
)

// placeQueues cuts the graph into chains, and settles what each queue does.
func (l *layout) placeQueues() {
	for _, s := range l.steps {
		if s.joinsBySequence() {
			l.markJoin(s)
		}
	}
	for _, s := range l.steps {
		for _, in := range s.in {
			in.settleQueue()
		}
		if s.joinsBySequence() {
			s.allowForSkew()
		}
		if s.source != nil || s.in[0].length > 0 {
			s.chain = len(l.chains)
			l.chains = append(l.chains, nil)
		} else {
			s.chain = s.in[0].from.chain
		}
		l.chains[s.chain] = append(l.chains[s.chain], s)
	}
}

// markJoin finds the links that lead to a join, and those that lead nowhere else.
func (l *layout) markJoin(join *step) {
	leads := func(k *link) bool { return slices.Contains(k.joins, join) }
	strays := func(k *link) bool { return k.serves != join }
	for _, s := range slices.Backward(l.steps) {
		if s != join && !slices.ContainsFunc(s.out, leads) {
			continue
		}
		for _, in := range s.in {
			if !s.joinsBySequence() && in != s.numberedBy() {
				continue
			}
			in.joins = append(in.joins, join)
			if s == join || !slices.ContainsFunc(s.out, strays) {
				in.serves = join
			}
		}
	}
}

func (k *link) settleQueue() {
	if !k.needsQueue() {
		return
	}
	k.length, k.onFull = fileQueue, WaitOnFull
	if k.from.feed.Live {
		k.length, k.onFull = liveQueue, DropOldest
		if k.to.contract.Join == ByTime {
			k.length = matchQueue
		}
	}
	k.length = cmp.Or(k.ask.Queue, k.needs.Queue, k.length)
	k.onFull = cmp.Or(k.ask.OnFull, k.onFull)
}

func (k *link) needsQueue() bool {
	if len(k.to.in) > 1 || k.to.contract.Join == Latest || k.awaits != nil {
		return true
	}
	if k.from.inserted {
		return false // the queue stands in front of the conversion
	}
	reader := k.route.links[len(k.route.links)-1].to
	return k.from.source != nil || len(k.from.out) > 1 || reader.contract.Blocks ||
		k.ask.Queue > 0 || k.ask.OnFull != AutoOnFull
}

// allowForSkew lengthens a join's dropping queues by what the other branches can hold, so
// that a frame can wait there for as long as its partners take.
func (s *step) allowForSkew() {
	ahead := map[*step]int{}
	for _, in := range s.in {
		for _, other := range s.in {
			if other != in && in.onFull != WaitOnFull {
				in.skew = max(in.skew, other.from.capacity(ahead))
			}
		}
		in.length += in.skew
	}
}

// capacity is the most frames on any one way from the source into a step's hands.
func (s *step) capacity(known map[*step]int) int {
	if _, ok := known[s]; !ok {
		known[s] = 0
		for _, in := range s.in {
			known[s] = max(known[s], in.from.capacity(known)+in.length-in.skew+min(in.length, 1))
		}
	}
	return known[s]
}

// placeThinning applies each max_fps as early as it can.
func (l *layout) placeThinning() {
	for _, r := range l.routes {
		if first := r.links[0]; first.ask.MaxFPS > 0 {
			top := first.topOfBranch()
			top.thins = append(top.thins, r)
		}
	}
}

// topOfBranch climbs past the stages that feed nothing but this link. It stops at a when, so
// that only what passes there is thinned.
func (k *link) topOfBranch() *link {
	for len(k.from.in) == 1 && len(k.from.out) == 1 && k.from.numberedBy() != nil && k.ask.When == "" {
		k = k.from.in[0]
	}
	return k
}
