package cli

import (
	"slices"

	"github.com/eglpipe/eglpipe/pipeline"
)

func listEncoders(encoders []pipeline.Encoder, item func(label, text string)) {
	label := "Encoders"
	for _, e := range encoders {
		if !e.Installed {
			continue
		}
		text := e.Codec + ": " + e.Name + ", in " + kindOfEncoder(e)
		if e.Fault != "" {
			text += ", which does not work: " + e.Fault
		}
		item(label, text)
		label = ""
	}
}

func kindOfEncoder(e pipeline.Encoder) string {
	if e.Hardware {
		return "hardware"
	}
	return "software"
}

// missingEncoders says how to get the best of each codec and kind. Any hardware will do, but
// openh264enc is no match for x264enc.
func missingEncoders(encoders []pipeline.Encoder) (lacks []lack) {
	for i, e := range encoders {
		alike := func(other pipeline.Encoder) bool { return other.Codec == e.Codec && other.Hardware == e.Hardware }
		served := slices.ContainsFunc(encoders, func(other pipeline.Encoder) bool { return alike(other) && other.Hardware && other.Installed })
		if !e.Installed && !served && slices.IndexFunc(encoders, alike) == i {
			lacks = append(lacks, lack{e.Codec + " encoding in " + kindOfEncoder(e), e.Remedy})
		}
	}
	return lacks
}
