package video

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/auth"

	"github.com/eglpipe/eglpipe/pipeline"
)

// servers has the process's RTSP servers, which stages share by address.
var servers = struct {
	sync.Mutex
	at map[netip.AddrPort]*server
}{at: map[netip.AddrPort]*server{}}

type server struct {
	rtsp     *gortsplib.Server
	address  netip.AddrPort
	users    int      // guarded by servers
	channels sync.Map // by path

	ended chan struct{}
	cause error // set before ended is closed
}

// joinServer puts a channel on the server at an address, which it starts if need be.
func joinServer(address netip.AddrPort, c *channel) error {
	servers.Lock()
	defer servers.Unlock()
	s := servers.at[address]
	if s == nil || s.failure() != nil {
		s = &server{address: address, ended: make(chan struct{})}
		if err := s.listen(); err != nil {
			return err
		}
		servers.at[address] = s
	}
	c.server = s
	if _, taken := s.channels.LoadOrStore(c.path, c); taken {
		return pipeline.KeyErrorf("path", "another stage serves %s on %s; give each its own path", c.path, address)
	}
	s.users++
	return nil
}

func (s *server) leave(c *channel) {
	servers.Lock()
	defer servers.Unlock()
	s.channels.Delete(c.path)
	if s.users--; s.users > 0 {
		return
	}
	s.rtsp.Close()
	<-s.ended
	if servers.at[s.address] == s {
		delete(servers.at, s.address)
	}
}

func (s *server) listen() error {
	for tries := 1; ; tries++ {
		// RTP needs an even port and the next, which the system cannot be asked for.
		port := uint16(20000 + 2*rand.IntN(6000))
		s.rtsp = &gortsplib.Server{
			Handler: handler{s}, RTSPAddress: s.address.String(),
			UDPRTPAddress:  netip.AddrPortFrom(s.address.Addr(), port).String(),
			UDPRTCPAddress: netip.AddrPortFrom(s.address.Addr(), port+1).String(),
			AuthMethods:    []auth.VerifyMethod{auth.VerifyMethodDigestMD5}, // basic would send the password itself
			WriteQueueSize: 64,                                              // pictures wait in a client, which knows their age
		}
		err := s.rtsp.Start()
		op, _ := errors.AsType[*net.OpError](err)
		switch taken := errors.Is(err, syscall.EADDRINUSE); {
		case err == nil:
			go func() {
				s.cause = s.rtsp.Wait()
				close(s.ended)
			}()
			return nil
		case taken && op != nil && op.Net[:3] == "udp" && tries < 20:
		case taken:
			return pipeline.KeyErrorf("listen", "%s is in use; stop what listens there, or choose another port", s.address)
		case errors.Is(err, syscall.EACCES):
			return pipeline.KeyErrorf("listen", "this user may not listen on %s; choose a port from 1024 up, such as 8554", s.address)
		case errors.Is(err, syscall.EADDRNOTAVAIL): // no KeyError, since the network may come later
			return fmt.Errorf("%s is no address of this machine; listen on 0.0.0.0:%d for every network", s.address.Addr(), s.address.Port())
		default:
			return err
		}
	}
}

func (s *server) failure() error {
	select {
	case <-s.ended:
		return fmt.Errorf("the RTSP server has stopped: %w", s.cause)
	default:
		return nil
	}
}
