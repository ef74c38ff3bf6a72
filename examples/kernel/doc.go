// Package kernel has no Go code. Its YAML files show both forms of the kernel stage, and run as
// they are with pipectl.
package kernel
