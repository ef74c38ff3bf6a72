package apriltag

// Family describes one set of codes.
type Family struct {
	Name string
	IDs  int // they count from 0
	// Edge is the side of the square whose corners are found, and Width that of the whole tag, in cells.
	Edge, Width int
	LightInside bool // that square is white, in a black frame
	// Corrected is how many wrong bits are put right. A second one would give the short codes false
	// tags, and the long ones a table of up to 7 GB.
	Corrected int

	bits, distance int
}

// Families are all of the library's.
var Families = []Family{
	{"tag36h11", 587, 8, 10, false, 2, 36, 11},
	{"tag36h10", 2320, 8, 10, false, 1, 36, 10},
	{"tag25h9", 35, 7, 9, false, 1, 25, 9},
	smallest,
	{"tagCircle21h7", 38, 5, 9, true, 0, 21, 7},
	{"tagCircle49h12", 65535, 5, 11, true, 1, 49, 12},
	{"tagCustom48h12", 42211, 6, 10, true, 1, 48, 12},
	{"tagStandard41h12", 2115, 5, 9, true, 1, 41, 12},
	{"tagStandard52h13", 48714, 6, 10, true, 1, 52, 13},
}

var smallest = Family{"tag16h5", 30, 6, 8, false, 0, 16, 5}
