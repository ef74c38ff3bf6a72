package tracker

// The noise of the motion model, as standard deviations in sides of the thing's own box.
const (
	jitter     = 0.08 // of a detection's centre
	swerve     = 1.5  // of the speed, after a second
	firstSpeed = 8    // a second
)

// axis is a Kalman filter of a centre's position and speed along x or y, and the box's side there.
type axis struct {
	at, speed, side float64
	// The covariance, in sides: of the position, of it with the speed, and of the speed.
	pp, pv, vv float64
}

func newAxis(at, side float64) axis {
	return axis{at: at, side: side, pp: jitter * jitter, vv: firstSpeed * firstSpeed}
}

// advance moves on by dt seconds. Two steps give the same as one of their sum, so uneven frame
// times do no harm.
func (a *axis) advance(dt float64) {
	const q = swerve * swerve
	a.at += a.speed * dt
	a.pp += dt * (2*a.pv + dt*(a.vv+dt*q/3))
	a.pv += dt * (a.vv + dt*q/2)
	a.vv += dt * q
}

// spread is the variance of the next detection's centre, in sides. A box that has changed its size,
// as behind an edge, has moved its centre by up to half of that without any motion.
func (a *axis) spread(side float64) float64 {
	change := (side - a.side) / max(side, a.side) / 2
	return a.pp + jitter*jitter + change*change
}

func (a *axis) correct(at, side float64) {
	spread := a.spread(side)
	ofPosition, ofSpeed, miss := a.pp/spread, a.pv/spread, at-a.at
	a.at, a.speed = a.at+ofPosition*miss, a.speed+ofSpeed*miss
	a.pp, a.pv, a.vv = a.pp*(1-ofPosition), a.pv*(1-ofPosition), a.vv-ofSpeed*a.pv
	a.side += (side - a.side) / 2
}
