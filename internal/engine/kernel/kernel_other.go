//go:build !amd64

package kernel

// Available is false: on other processors GoMLX's own kernels do all the work, and nothing below is called.
var Available = false

func product6(b *block)                                                     { panic("unavailable") }
func product4(b *block)                                                     { panic("unavailable") }
func product1(b *block)                                                     { panic("unavailable") }
func rounded6(b *block)                                                     { panic("unavailable") }
func rounded4(b *block)                                                     { panic("unavailable") }
func rounded1(b *block)                                                     { panic("unavailable") }
func round(dst *word, src *float32, rows, cols, stride int)                 { panic("unavailable") }
func copyPanel(dst, src *float32, rows, stride int)                         { panic("unavailable") }
func add(dst, a, b *float32, rows, cols int)                                { panic("unavailable") }
func mul(dst, a, b *float32, rows, cols int)                                { panic("unavailable") }
func gate(dst, a, b *float32, rows, cols int)                               { panic("unavailable") }
func relu(dst, a, b *float32, rows, cols int)                               { panic("unavailable") }
func gather(dst, image *float32, runs *Run, count int)                      { panic("unavailable") }
func scatterAdd(image, src *float32, runs *Run, count int)                  { panic("unavailable") }
func maxPool(dst, image *float32, taps *int32, pixels, count, channels int) { panic("unavailable") }
func maxPoolGradient(dy, image *float32, taps *int32, pixels, count, channels int, dImage *float32) {
	panic("unavailable")
}

func addRows(dst, x *float32, rows, cols int) { panic("unavailable") }

func combine(dst *float32, t *terms, n int) { panic("unavailable") }
