// Pipectl checks, plans and runs the pipelines that YAML files describe.
package main

import (
	"os"

	"github.com/eglpipe/eglpipe/cli"
	"github.com/eglpipe/eglpipe/stages"
)

func main() { os.Exit(cli.Main(stages.All())) }
