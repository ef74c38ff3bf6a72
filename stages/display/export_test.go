package display

import "errors"

// ExpectLoss fails until the desktop has noticed that its windows are gone.
func ExpectLoss() error {
	return onDesktop(func() error {
		if len(desktop.windows) > 0 {
			return errors.New("a window is still taken to be there")
		}
		return nil
	})
}
