// Why a model could not be had.

package hub

import "errors"

var (
	// ErrUnreachable is offline mode, no network, a hub that fails, or a download that stalls or is cut short.
	ErrUnreachable = errors.New("the hub cannot be reached")

	// ErrRefused is a hub that answers, and lacks the model or will not give it to this user.
	ErrRefused = errors.New("the hub does not give this model")

	// ErrDamaged is a file, from the hub or in the cache, that is not what its hash says. It is never joined with the
	// other two.
	ErrDamaged = errors.New("damaged or tampered with")
)

// IsUnavailable reports whether err says only that a model cannot be had now, so that work may go on without it.
func IsUnavailable(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrRefused)
}
