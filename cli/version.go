package cli

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by scripts/package, through the linker.
var release string

// version names the build. Unless it is a release, Go derives that from the tag or the commit.
// In another program, that is the program's, and this module's follows.
func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		module = info.Main.Version
		for _, dep := range info.Deps {
			if dep.Path == path.Dir(reflect.TypeFor[runner]().PkgPath()) {
				module += fmt.Sprintf(" of %s, eglpipe %s", info.Main.Path, cmp.Or(dep.Replace, dep).Version)
			}
		}
	}
	return fmt.Sprintf("%s, %s, %s/%s", cmp.Or(release, module), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return show(cmd, "pipectl "+version()+"\n") },
	}
}
