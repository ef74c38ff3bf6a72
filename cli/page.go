package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// pageWidth is fixed, so that a page looks the same when it is pasted elsewhere.
const pageWidth = 100

// page is text for people. Whatever is put on it cannot steer a terminal.
type page struct{ strings.Builder }

// wrap writes a paragraph. The label starts its first line, and indents the others.
func (p *page) wrap(label, text string) {
	line, empty := label, true
	for word := range strings.SplitSeq(plain(text), " ") {
		switch {
		case empty:
			line += word
		case width(line)+1+width(word) > pageWidth:
			p.line(line)
			line = strings.Repeat(" ", width(label)) + word
		default:
			line += " " + word
		}
		empty = false
	}
	p.line(line)
}

func (p *page) line(text string) { p.WriteString(strings.TrimRight(plain(text), " ") + "\n") }

// table is a grid whose rows may have notes below them, which tabwriter cannot span.
type table struct {
	rows   [][]string
	notes  [][]string
	widths []int
}

func newTable(heads ...any) *table {
	t := &table{widths: make([]int, len(heads))}
	t.row(heads...)
	return t
}

func (t *table) row(values ...any) {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = plain(fmt.Sprint(v))
		t.widths[i] = max(t.widths[i], width(cells[i]))
	}
	t.rows, t.notes = append(t.rows, cells), append(t.notes, nil)
}

// note puts text below the latest row.
func (t *table) note(texts ...string) {
	last := &t.notes[len(t.notes)-1]
	for _, text := range texts {
		if text != "" {
			*last = append(*last, text)
		}
	}
}

// table writes t after an empty line, unless it has only its heads.
func (p *page) table(t *table) {
	if len(t.rows) == 1 {
		return
	}
	if p.Len() > 0 {
		p.line("")
	}
	for i, cells := range t.rows {
		label := ""
		for j, cell := range cells[:len(cells)-1] {
			label += fmt.Sprintf("%-*s  ", t.widths[j], cell)
		}
		if last := cells[len(cells)-1]; width(label) <= pageWidth*2/3 {
			p.wrap(label, last)
		} else {
			p.line(label + last)
		}
		for _, note := range t.notes[i] {
			p.wrap("  - ", note)
		}
	}
}

func width(text string) int { return utf8.RuneCountInString(text) }

// plain spells out the characters that a terminal would obey or hide.
func plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// paragraph is plain for a message of several lines. The later ones are indented, so that
// none passes for a message of its own.
func paragraph(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = plain(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n  ")
}

// show writes a command's result.
func show(cmd *cobra.Command, text string) error {
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func writeJSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}
