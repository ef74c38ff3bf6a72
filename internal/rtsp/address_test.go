package rtsp

import (
	"strings"
	"testing"
)

func TestAnAddressIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		" RTSP://cam:554/a?b=c ":           "|cam:554|/a?b=c",
		"rtsp://u:p%40ss%231!@cam/a":       "p@ss#1!|cam|/a",
		"rtsp://u:p@ss#1!@cam/a":           "p@ss#1!|cam|/a",
		"rtsp://u:50% ?:x@[::1]:8554":      "50% ?:x|[::1]:8554|/",
		"rtsp://cam:554/user=u_pw=a@b.sdp": "|cam:554|/user=u_pw=a@b.sdp",
	} {
		u, err := ParseURL(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if password, _ := u.User.Password(); password+"|"+u.Host+"|"+u.RequestURI() != want {
			t.Errorf("%s gave %s", text, u)
		}
	}
	for text, want := range map[string]string{
		"u:zq9x@cam/a":               "rtsp://",
		"http://u:zq9x@cam/a":        "rtsp://",
		"rtsp://u:zq9x/zq9x@cam/a":   "%2F",
		"rtsp://u:a@zq9x/zq9x@cam/a": "%2F",
		"rtsp://u:zq9x@/a":           "host and port",
		"rtsp://u:zq9x":              "host and port",
		"rtsp://cam:65536/zq9x":      "host and port",
		"rtsp://cam/a#zq9x":          "%23",
	} {
		if _, err := ParseURL(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "zq9x") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
