// A model that any goroutine may close at any time.

package encoder

import (
	"sync"

	"cate/internal/work"
)

// Shared lends out a model, and closes it once it has been asked to and nobody is using it.
type Shared struct {
	model *Model

	mu     sync.Mutex
	users  int
	closed bool
}

// Share takes charge of closing m.
func Share(m *Model) *Shared { return &Shared{model: m} }

// Use calls use with the model, which stays open until that returns. A nil Shared gives an error.
func Use[T any](s *Shared, use func(*Model) (T, error)) (none T, err error) {
	if err := s.hold(); err != nil {
		return none, err
	}
	defer s.release()
	return use(s.model)
}

// Close returns at once. Calls under way finish, and later ones give an error.
func (s *Shared) Close() {
	if s.hold() != nil {
		return
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.release()
}

func (s *Shared) hold() error {
	if s == nil {
		return work.Usagef("there is no model: Open gives one")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return work.Usagef("the model is closed")
	}
	s.users++
	return nil
}

func (s *Shared) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	if s.users == 0 && s.closed {
		s.model.Close()
	}
}
