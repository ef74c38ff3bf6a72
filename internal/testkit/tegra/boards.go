package tegra

// Board is what the stand-in says of itself, and so which rules it holds a program to.
type Board struct {
	Name    string
	Compute int // 53 for 5.3
	// Driver and PTX are those of the oldest JetPack that eglpipe supports on the board.
	Driver, PTX                            int
	Integrated, MapHost, ConcurrentManaged bool
}

// Boards has each target of "pipectl plan", and one that cannot map host memory.
var Boards = []Board{
	{Name: "nano", Compute: 53, Driver: 10020, PTX: 65, Integrated: true, MapHost: true},
	{Name: "tx2", Compute: 62, Driver: 10020, PTX: 65, Integrated: true, MapHost: true},
	{Name: "xavier", Compute: 72, Driver: 10020, PTX: 65, Integrated: true, MapHost: true},
	{Name: "orin", Compute: 87, Driver: 11040, PTX: 74, Integrated: true, MapHost: true},
	{Name: "thor", Compute: 110, Driver: 13000, PTX: 90, Integrated: true, MapHost: true, ConcurrentManaged: true},
	{Name: "desktop", Compute: 86, Driver: 11040, PTX: 74, MapHost: true, ConcurrentManaged: true},
	{Name: "unmapped", Compute: 72, Driver: 10020, PTX: 65, Integrated: true},
}
