// Customstage is pipectl with two more types of stage: gain, which has its own kernel, and
// glare, which only adds results.
//
//	go run ./examples/customstage run examples/customstage/pipeline.yaml
//	go run ./examples/customstage stages gain
package main

import (
	"os"

	"github.com/eglpipe/eglpipe/cli"
	"github.com/eglpipe/eglpipe/stages"
)

func main() { os.Exit(cli.Main(append(stages.All(), Gain{}, Glare{}))) }
