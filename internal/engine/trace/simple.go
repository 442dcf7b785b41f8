// The recorder's operations that take nothing but operands, or a list of axes.

package trace

import "github.com/gomlx/compute"

func (r *recorder) Abs(x value) (value, error)  { return r.unary(compute.OpTypeAbs, function.Abs, x) }
func (r *recorder) Ceil(x value) (value, error) { return r.unary(compute.OpTypeCeil, function.Ceil, x) }
func (r *recorder) Cos(x value) (value, error)  { return r.unary(compute.OpTypeCos, function.Cos, x) }
func (r *recorder) Erf(x value) (value, error)  { return r.unary(compute.OpTypeErf, function.Erf, x) }
func (r *recorder) Exp(x value) (value, error)  { return r.unary(compute.OpTypeExp, function.Exp, x) }
func (r *recorder) Floor(x value) (value, error) {
	return r.unary(compute.OpTypeFloor, function.Floor, x)
}
func (r *recorder) IsFinite(x value) (value, error) {
	return r.unary(compute.OpTypeIsFinite, function.IsFinite, x)
}
func (r *recorder) Log(x value) (value, error) { return r.unary(compute.OpTypeLog, function.Log, x) }
func (r *recorder) LogicalNot(x value) (value, error) {
	return r.unary(compute.OpTypeLogicalNot, function.LogicalNot, x)
}
func (r *recorder) Logistic(x value) (value, error) {
	return r.unary(compute.OpTypeLogistic, function.Logistic, x)
}
func (r *recorder) Neg(x value) (value, error) { return r.unary(compute.OpTypeNeg, function.Neg, x) }
func (r *recorder) Round(x value) (value, error) {
	return r.unary(compute.OpTypeRound, function.Round, x)
}
func (r *recorder) Rsqrt(x value) (value, error) {
	return r.unary(compute.OpTypeRsqrt, function.Rsqrt, x)
}
func (r *recorder) Sign(x value) (value, error) { return r.unary(compute.OpTypeSign, function.Sign, x) }
func (r *recorder) Sin(x value) (value, error)  { return r.unary(compute.OpTypeSin, function.Sin, x) }
func (r *recorder) Sqrt(x value) (value, error) { return r.unary(compute.OpTypeSqrt, function.Sqrt, x) }
func (r *recorder) Tanh(x value) (value, error) { return r.unary(compute.OpTypeTanh, function.Tanh, x) }

func (r *recorder) Add(x, y value) (value, error) {
	return r.binary(compute.OpTypeAdd, function.Add, x, y)
}
func (r *recorder) Div(x, y value) (value, error) {
	return r.binary(compute.OpTypeDiv, function.Div, x, y)
}
func (r *recorder) Equal(x, y value) (value, error) {
	return r.binary(compute.OpTypeEqual, function.Equal, x, y)
}
func (r *recorder) GreaterOrEqual(x, y value) (value, error) {
	return r.binary(compute.OpTypeGreaterOrEqual, function.GreaterOrEqual, x, y)
}
func (r *recorder) GreaterThan(x, y value) (value, error) {
	return r.binary(compute.OpTypeGreaterThan, function.GreaterThan, x, y)
}
func (r *recorder) LessOrEqual(x, y value) (value, error) {
	return r.binary(compute.OpTypeLessOrEqual, function.LessOrEqual, x, y)
}
func (r *recorder) LessThan(x, y value) (value, error) {
	return r.binary(compute.OpTypeLessThan, function.LessThan, x, y)
}
func (r *recorder) LogicalAnd(x, y value) (value, error) {
	return r.binary(compute.OpTypeLogicalAnd, function.LogicalAnd, x, y)
}
func (r *recorder) LogicalOr(x, y value) (value, error) {
	return r.binary(compute.OpTypeLogicalOr, function.LogicalOr, x, y)
}
func (r *recorder) Max(x, y value) (value, error) {
	return r.binary(compute.OpTypeMax, function.Max, x, y)
}
func (r *recorder) Min(x, y value) (value, error) {
	return r.binary(compute.OpTypeMin, function.Min, x, y)
}
func (r *recorder) Mul(x, y value) (value, error) {
	return r.binary(compute.OpTypeMul, function.Mul, x, y)
}
func (r *recorder) NotEqual(x, y value) (value, error) {
	return r.binary(compute.OpTypeNotEqual, function.NotEqual, x, y)
}
func (r *recorder) Pow(x, y value) (value, error) {
	return r.binary(compute.OpTypePow, function.Pow, x, y)
}
func (r *recorder) Rem(x, y value) (value, error) {
	return r.binary(compute.OpTypeRem, function.Rem, x, y)
}
func (r *recorder) Sub(x, y value) (value, error) {
	return r.binary(compute.OpTypeSub, function.Sub, x, y)
}

func (r *recorder) ReduceMax(x value, axes ...int) (value, error) {
	return r.overAxes(compute.OpTypeReduceMax, function.ReduceMax, x, axes)
}
func (r *recorder) ReduceMin(x value, axes ...int) (value, error) {
	return r.overAxes(compute.OpTypeReduceMin, function.ReduceMin, x, axes)
}
func (r *recorder) ReduceSum(x value, axes ...int) (value, error) {
	return r.overAxes(compute.OpTypeReduceSum, function.ReduceSum, x, axes)
}
func (r *recorder) Reshape(x value, axes ...int) (value, error) {
	return r.overAxes(compute.OpTypeReshape, function.Reshape, x, axes)
}
func (r *recorder) Reverse(x value, axes ...int) (value, error) {
	return r.overAxes(compute.OpTypeReverse, function.Reverse, x, axes)
}
