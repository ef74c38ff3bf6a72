package pipeline

import (
	"cmp"
	"slices"
)

// The default queue lengths. A live source keeps only its newest frame; a file reads ahead.
// A join needs room for one frame to wait while the next is on its way.
const (
	liveQueue = 1
	fileQueue = 2
	joinQueue = 2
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
			if in.ask.MaxFPS > 0 {
				top := in.topOfBranch()
				top.rates = append(top.rates, in.ask.MaxFPS)
			}
		}
		if s.source != nil || s.in[0].queue > 0 {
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
	k.queue, k.onFull = fileQueue, Wait
	if k.from.feed.Live {
		k.queue, k.onFull = liveQueue, DropOldest
	}
	if k.serves != nil {
		k.queue = joinQueue
	}
	k.queue = cmp.Or(k.ask.Queue, k.needs.Queue, k.queue)
	k.onFull = cmp.Or(k.ask.OnFull, k.onFull)
}

func (k *link) needsQueue() bool {
	if len(k.to.in) > 1 {
		return true
	}
	if k.from.inserted {
		return false // the queue stands in front of the conversion
	}
	reader := k.route.links[len(k.route.links)-1].to
	return k.from.source != nil || len(k.from.out) > 1 || reader.contract.Blocks ||
		k.ask.Queue > 0 || k.ask.OnFull != AutoOnFull
}

// topOfBranch climbs past the stages that feed nothing but this link.
func (k *link) topOfBranch() *link {
	for len(k.from.in) == 1 && len(k.from.out) == 1 {
		k = k.from.in[0]
	}
	return k
}
