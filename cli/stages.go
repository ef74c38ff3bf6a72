package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

func stagesCommand(types []pipeline.Stage) *cobra.Command {
	var names []string
	for _, t := range types {
		names = append(names, t.Spec().Type)
	}
	var asMarkdown bool
	cmd := &cobra.Command{
		Use:       "stages [TYPE]",
		Short:     "List the types of stage, or the keys of one",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := types
			if len(args) > 0 {
				i := slices.Index(names, settings.Fold(args[0]))
				if i < 0 {
					return wrongCallf("the type %q is unknown; %s", args[0], settings.Hint(args[0], names))
				}
				chosen = types[i : i+1]
			}
			switch {
			case asMarkdown:
				return show(cmd, stagesMarkdown(chosen))
			case len(args) > 0:
				return show(cmd, stageText(chosen[0]))
			}
			return show(cmd, stageList(types))
		},
	}
	cmd.Flags().BoolVar(&asMarkdown, "markdown", false, "print the reference page")
	return cmd
}

func schemaCommand(types []pipeline.Stage) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a pipeline's file, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := pipeline.Schema(types)
			if err != nil {
				return err
			}
			return show(cmd, string(schema)+"\n")
		},
	}
}

// role says how a stage is wired.
func role(t pipeline.Stage) string {
	if _, ok := t.(pipeline.Source); ok {
		return "source"
	}
	spec, text := t.Spec(), "operator"
	if spec.Sink {
		text = "sink"
	}
	switch least := max(spec.MinInputs, 1); {
	case spec.MaxInputs > least:
		text += fmt.Sprintf(", %d to %d inputs", least, spec.MaxInputs)
	case least > 1:
		text += fmt.Sprintf(", %d inputs", least)
	}
	return text
}

func stageList(types []pipeline.Stage) string {
	list := newTable("TYPE", "ROLE", "JOB")
	for _, t := range types {
		part, _, _ := strings.Cut(role(t), ",")
		list.row(t.Spec().Type, part, t.Spec().Doc)
	}
	var p page
	p.table(list)
	p.line("")
	p.line("'pipectl stages TYPE' lists the keys of one.")
	return p.String()
}

func stageText(t pipeline.Stage) string {
	var p page
	p.line(fmt.Sprintf("%s (%s)", t.Spec().Type, role(t)))
	p.wrap("", t.Spec().Doc)
	for _, k := range settings.Keys(t) {
		p.line("")
		switch k.Default {
		case "":
		case "required":
			k.Values += "; required"
		default:
			k.Values += "; default: " + k.Default
		}
		p.wrap(k.Name+": ", k.Values)
		p.wrap("    ", k.Doc)
	}
	return p.String()
}

var markdownEscapes = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

func stagesMarkdown(types []pipeline.Stage) string {
	var b strings.Builder
	b.WriteString("# Stages\n\n<!-- Made by: go run ./cmd/pipectl stages --markdown > docs/stages.md -->\n\n" +
		"Besides the keys here, every stage has `type`, and all but sources have `from`. " +
		"[The file format](file-format.md) describes those, and how values are written.\n\n| Type | Role |\n|---|---|\n")
	for _, t := range types {
		fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s |\n", t.Spec().Type, role(t))
	}
	text := markdownEscapes.Replace
	for _, t := range types {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", t.Spec().Type, text(t.Spec().Doc))
		for i, k := range settings.Keys(t) {
			if i == 0 {
				b.WriteString("\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n")
			}
			fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", k.Name, text(k.Values), text(cmp.Or(k.Default, "-")), text(k.Doc))
		}
	}
	return b.String()
}
