package calib

import (
	"bytes"
	"encoding/xml"
	"strings"
)

// parseXML reads OpenCV's FileStorage, in which a list is words with spaces between.
func parseXML(text []byte) (*node, error) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	var open []*node
	for {
		t, err := decoder.Token()
		line, _ := decoder.InputPos()
		if err != nil {
			return nil, errorAt(line, "%v; is the file cut off, or not a calibration?", err)
		}
		last := len(open) - 1
		switch t := t.(type) {
		case xml.StartElement:
			if len(open) == maxDepth {
				return nil, tooDeep(line)
			}
			open = append(open, &node{line: line})
			if last >= 0 {
				open[last].set(t.Name.Local, open[last+1])
			}
		case xml.CharData:
			if last >= 0 {
				open[last].addWords(string(t))
			}
		case xml.EndElement:
			if last == 0 {
				return open[0], nil
			}
			open = open[:last]
		}
	}
}

func (n *node) addWords(text string) {
	for word := range strings.FieldsSeq(text) {
		n.text = strings.Trim(word, `"`)
		n.list = append(n.list, &node{line: n.line, text: n.text})
	}
}
