// Package neterr words network errors for a stage that tries again. It keeps no state.
package neterr

import (
	"errors"
	"fmt"
	"net"
	"strings"
)

// Steady leaves the local port out of an error. That differs at each try, so the log would take
// each failure for a new one.
func Steady(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok { // it has the socket's error only as text
		parts := strings.Split(dns.Err, ": ")
		return fmt.Errorf("cannot look up %s: %s", dns.Name, parts[len(parts)-1])
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s %s: %w", op.Op, op.Net, op.Err)
	}
	return err
}
