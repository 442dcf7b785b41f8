package kernel

import "golang.org/x/sys/cpu"

// Available reports whether this CPU can run the package.
var Available = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func product6(b *block)

//go:noescape
func product4(b *block)

//go:noescape
func product1(b *block)

//go:noescape
func rounded6(b *block)

//go:noescape
func rounded4(b *block)

//go:noescape
func rounded1(b *block)

//go:noescape
func round(dst *word, src *float32, rows, cols, stride int)

//go:noescape
func copyPanel(dst, src *float32, rows, stride int)

//go:noescape
func add(dst, a, b *float32, rows, cols int)

//go:noescape
func mul(dst, a, b *float32, rows, cols int)

//go:noescape
func gate(dst, a, b *float32, rows, cols int)

//go:noescape
func relu(dst, a, b *float32, rows, cols int)

//go:noescape
func gather(dst, image *float32, runs *Run, count int)

//go:noescape
func scatterAdd(image, src *float32, runs *Run, count int)

//go:noescape
func maxPool(dst, image *float32, taps *int32, pixels, count, channels int)

//go:noescape
func maxPoolGradient(dy, image *float32, taps *int32, pixels, count, channels int, dImage *float32)

//go:noescape
func addRows(dst, x *float32, rows, cols int)

//go:noescape
func combine(dst *float32, t *terms, n int)
