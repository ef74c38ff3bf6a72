// A user's program, which scripts/test-package builds in a module of its own.
package main

import (
	"context"
	"log"
	"os"

	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

func main() {
	g, err := pipeline.Load(os.Args[1], stages.All())
	if err != nil {
		log.Fatal(err)
	}
	if err := g.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
