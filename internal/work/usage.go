// Telling the caller's mistakes from faults in files and devices.

package work

import (
	"errors"
	"fmt"
)

// ErrUsage is the cause of errors that lie in the options or settings.
var ErrUsage = errors.New("wrong usage")

type usageError struct{ error }

func (e usageError) Is(target error) bool { return target == ErrUsage }
func (e usageError) Unwrap() error        { return e.error }

// Usage marks an error, if there is one, as an [ErrUsage].
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Usagef makes an [ErrUsage].
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }
