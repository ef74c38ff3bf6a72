// Package mcap reads and writes the part of the MCAP container (https://mcap.dev/spec) that
// recordings of cameras need. It knows nothing of what the messages hold. A reader or a writer
// belongs to one goroutine.
package mcap

// Magic stands at the start of a file, and at the end of one that was closed.
const Magic = "\x89MCAP0\r\n"

// Op is the kind of a record. A record is its Op, the length of its content in a uint64, and the
// content. All numbers are little-endian.
type Op uint8

// RecordHead is the size of what precedes a record's content.
const RecordHead = 1 + 8

// The kinds of record.
const (
	OpHeader Op = iota + 1
	OpFooter
	OpSchema
	OpChannel
	OpMessage
	OpChunk
	OpMessageIndex
	OpChunkIndex
	OpAttachment
	OpAttachmentIndex
	OpStatistics
	OpMetadata
	OpMetadataIndex
	OpSummaryOffset
	OpDataEnd
)

// The names of a chunk's compression. A chunk without any has the empty name.
const (
	Zstd = "zstd"
	LZ4  = "lz4" // in its frame format
)

// Schema describes a type of message. No schema has the ID 0.
type Schema struct {
	ID       uint16
	Name     string // such as sensor_msgs/msg/Image
	Encoding string // of Data, such as ros2msg
	Data     []byte
}

// Channel is a topic's messages of one type.
type Channel struct {
	ID       uint16
	SchemaID uint16 // 0 for none
	Topic    string
	Encoding string // of the messages, such as cdr
	Metadata map[string]string
}

// Message is one message of a channel. Its times are nanoseconds since 1970.
type Message struct {
	ChannelID   uint16
	Sequence    uint32
	LogTime     uint64
	PublishTime uint64
	Data        []byte
}

// Metadata is a named set of facts about the file.
type Metadata struct {
	Name   string
	Values map[string]string
}
