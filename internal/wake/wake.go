// Package wake tells a goroutine that there is something to look at. It keeps no state, so any
// goroutine may call it.
package wake

// Up never waits. The channel must have room for one signal, which then stands for any number.
func Up(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
