package pipeline

import (
	"errors"
	"fmt"
)

// Trigger starts an event now in the stage of this name, as a result of its trigger would. With
// no name, it does so in every stage that is [Spec.Triggered]. It does not wait.
func (r *Run) Trigger(stage string) error {
	g, reached := r.Graph(), false
	for _, n := range g.nodes {
		if (stage == "" || n.name == stage) && usable(n.stage) && n.stage.Spec().Triggered {
			reached = true
			select {
			case r.triggersOf(n) <- struct{}{}:
			default: // the last has yet to be taken, and stands for both
			}
		}
	}
	if reached {
		return nil
	}
	if stage == "" {
		return errors.New("no stage waits for a trigger")
	}
	if _, err := g.find(stage); err != nil {
		return err
	}
	return fmt.Errorf("%s does not wait for a trigger", stage)
}

func (r *Run) triggersOf(n *Node) chan struct{} {
	triggers, _ := r.triggers.LoadOrStore(n.name, make(chan struct{}, 1))
	return triggers.(chan struct{})
}
