package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"

	"github.com/eglpipe/eglpipe/monitor"
	"github.com/eglpipe/eglpipe/pipeline"
)

// tokenVariable is no flag, because any user of the machine can read a command line.
const tokenVariable = "EGLPIPE_HTTP_TOKEN"

// maxConnections leaves descriptors for cameras and recordings, however many viewers come.
const maxConnections = 256

// webServer is --http.
type webServer struct {
	flag     *pflag.Flag
	address  string
	token    string
	listener net.Listener
	server   *http.Server
	log      *slog.Logger
}

func (s *webServer) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.address, "http", "",
		"serve a live view, /metrics and /healthz on `ADDR`, such as 8080; a host other than loopback needs "+tokenVariable)
	s.flag = cmd.Flags().Lookup("http")
}

func (s *webServer) open(_ *pipeline.Graph, o *pipeline.Options) error {
	if !s.flag.Changed {
		return nil
	}
	address, loopback, err := parseAddress(s.address)
	if err != nil {
		return err
	}
	if s.token = strings.TrimSpace(os.Getenv(tokenVariable)); s.token == "" && !loopback {
		return wrongCallf("--http %s would show the pictures to other machines; put a long random token in %s, or give only a port",
			address, tokenVariable)
	}
	if s.listener, err = net.Listen("tcp", address); errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("--http: %s is in use; stop the program that has it, or give another port (0 picks a free one)", address)
	} else if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	s.log = o.Log
	s.log.Info("the live view is at http://" + s.listener.Addr().String() + "/")
	return nil
}

// parseAddress takes PORT, :PORT or HOST:PORT. Any name but localhost may lead anywhere.
func parseAddress(text string) (address string, loopback bool, err error) {
	host, port := "", text
	if strings.Contains(text, ":") {
		host, port, err = net.SplitHostPort(text)
	}
	if _, portErr := strconv.ParseUint(port, 10, 16); cmp.Or(err, portErr) != nil {
		return "", false, wrongCallf("--http %q is no address; give a port up to 65535, such as 8080, or a host too, such as 0.0.0.0:8080 or [::1]:8080", text)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host)
	return net.JoinHostPort(host, port), ip.IsLoopback(), nil
}

func (s *webServer) follow(run *pipeline.Run) {
	if s.listener == nil {
		return
	}
	s.server = &http.Server{
		Handler:     monitor.New(run, s.token),
		ReadTimeout: 5 * time.Second, WriteTimeout: 15 * time.Second, IdleTimeout: 30 * time.Second, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := s.server.Serve(netutil.LimitListener(s.listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("--http has stopped: " + err.Error())
		}
	}()
}

func (s *webServer) close() error {
	switch {
	case s.server != nil:
		return s.server.Close()
	case s.listener != nil:
		return s.listener.Close()
	}
	return nil
}
