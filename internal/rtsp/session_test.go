package rtsp

import (
	"net"
	"net/url"
	"testing"
)

func TestACameraThatDropsEachConnectionHasOneCause(t *testing.T) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	for try, answer := range []string{"", "", "RTSP/1.0 200 OK\r\nCSeq: 1\r\nContent-Length: 9\r\n\r\ncut"} {
		go func() {
			if conn, err := l.AcceptTCP(); err == nil {
				_, _ = conn.Read(make([]byte, 4096))
				_, _ = conn.Write([]byte(answer))
				_, _ = conn.SetLinger(try), conn.Close() // 0 resets it
			}
		}()
		_, err := Dial(t.Context(), Options{URL: &url.URL{Scheme: "rtsp", Host: l.Addr().String()}})
		if err == nil || err.Error() != "the camera hung up" {
			t.Errorf("try %d gave %v", try, err)
		}
	}
}
