package engine

// SetWorkers chooses the cores for fused loops. With none, GoMLX's own kernels compute everything.
func (d *Device) SetWorkers(n int) { d.workers = n }
