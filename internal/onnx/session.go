package onnx

import (
	"os"
	"path/filepath"

	ort "github.com/yalue/onnxruntime_go"
	"google.golang.org/protobuf/encoding/protowire"
)

// Session is a model's weights in memory, which any number of runners use at once.
type Session struct {
	model    *Model
	settings Settings
	inner    *ort.DynamicAdvancedSession
	users    int // guarded by the model's lock
}

// Open returns the session that everybody with these settings shares. Each call needs a Close.
func (m *Model) Open(settings Settings) (s *Session, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s = m.sessions[settings]; s == nil {
		if s, err = m.newSession(settings); err != nil {
			return nil, err
		}
		m.sessions[settings] = s
	}
	s.users++
	return s, nil
}

// Sessions counts the copies of the model that are in memory.
func (m *Model) Sessions() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.sessions)
}

// Close frees the session after its last user.
func (s *Session) Close() error {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	if s.users--; s.users > 0 {
		return nil
	}
	delete(s.model.sessions, s.settings)
	return s.inner.Destroy()
}

func (m *Model) newSession(settings Settings) (*Session, error) {
	o, err := newOptions(settings, m)
	if err != nil {
		return nil, err
	}
	defer o.Destroy() //nolint:errcheck // it only fails the second time
	s := &Session{model: m, settings: settings}
	inputs := []string{m.Input.Name}
	if outputs, casts := asFloats(m.Outputs); casts == nil {
		s.inner, err = ort.NewDynamicAdvancedSession(m.path, inputs, outputs, o)
	} else {
		var file []byte
		if file, err = os.ReadFile(m.path); err != nil {
			return nil, err
		}
		if err := o.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", filepath.Dir(m.path)); err != nil {
			return nil, err
		}
		s.inner, err = ort.NewDynamicAdvancedSessionWithONNXData(append(file, casts...), inputs, outputs, o)
	}
	if err != nil {
		return nil, brief(err)
	}
	return s, nil
}

// asFloats names a float32 output for each of a model's, and returns the Cast nodes that this
// takes, to be appended to the file: protobuf merges a message that comes twice. The binding
// cannot read a float16 output whose shape is open. The numbers are those of onnx.proto's fields.
func asFloats(outputs []Port) (names []string, casts []byte) {
	const float, intAttribute = 1, 2
	for _, p := range outputs {
		name := p.Name
		if p.Type != "float32" {
			name += "/eglpipe/float32"
			to := Message(nil).Text(1, "to").Number(3, float).Number(20, intAttribute)
			node := Message(nil).Text(1, p.Name).Text(2, name).Text(4, "Cast").Bytes(5, to)
			output := Message(nil).Text(1, name).Bytes(2, Message(nil).Bytes(1, Message(nil).Number(1, float)))
			casts = Message(casts).Bytes(7, Message(nil).Bytes(1, node).Bytes(12, output))
		}
		names = append(names, name)
	}
	return names, casts
}

// Message is encoded protobuf. Each method appends a field.
type Message []byte

// Bytes appends bytes or a message.
func (m Message) Bytes(field protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// Text appends a string.
func (m Message) Text(field protowire.Number, value string) Message {
	return m.Bytes(field, []byte(value))
}

// Number appends an integer.
func (m Message) Number(field protowire.Number, value int) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}
