package pipeline

// Start returns f, so that a stage with nothing to set up gives its function as [Contract.Work].
// Runs of one graph then share whatever f refers to.
func (f WorkerFunc) Start(*Env) (Worker, error) { return f, nil }
