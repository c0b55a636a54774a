#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "gil.hpp"
#include "ops.hpp"

namespace restride::python {
namespace {

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}
PyArray_Descr* as_descr(nb::handle object) {
  return reinterpret_cast<PyArray_Descr*>(object.ptr());
}
nb::handle descr_of(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

// What str() gives. That is written in Python and costs several tiny calls, so it comes last.
std::string name_of(nb::handle object) {
  PyArray_Descr* descr = as_descr(object);
  const bool is_native = PyArray_ISNBO(descr->byteorder);
  if (is_native && PyTypeNum_ISUSERDEF(descr->type_num)) {
    return nb::str(nb::handle(descr->typeobj).attr("__name__")).c_str();
  }
  const bool has_code =
      !PyDataType_HASFIELDS(descr) && (!is_native || PyDataType_ISFLEXIBLE(descr));
  if (has_code) return nb::str(object.attr("str")).c_str();
  return or_sleep_at_exit([&] { return nb::str(object); }).c_str();
}

DType dtype_of_descr(nb::handle object) {
  PyArray_Descr* descr = as_descr(object);
  if (PyDataType_REFCHK(descr)) {
    fail("an array of dtype {} holds references, which cannot be moved as bits", name_of(object));
  }
  const int64_t size = PyDataType_ELSIZE(descr);
  const int type = descr->type_num;
  if (!PyArray_ISNBO(descr->byteorder)) return named_dtype(name_of(object), size);
  if (PyTypeNum_ISBOOL(type)) return bool8;
  if (PyTypeNum_ISSIGNED(type)) return {DType::Kind::Int, size};
  if (PyTypeNum_ISUNSIGNED(type)) return {DType::Kind::UInt, size};
  if (PyTypeNum_ISFLOAT(type) && size <= 8) return {DType::Kind::Float, size};
  if (PyTypeNum_ISCOMPLEX(type) && size <= 16) return {DType::Kind::Complex, size};
  return named_dtype(name_of(object), size);  // Among them is ml_dtypes' bfloat16.
}

// The dtype of an op's result: the input's own, with its fields and metadata, unless it changed.
nb::object result_descr(DType dtype, nb::handle input, DType input_dtype) {
  if (dtype == input_dtype) return nb::borrow(descr_of(input));
  if (dtype == bfloat16) nb::module_::import_("ml_dtypes");  // It teaches NumPy the name.
  return nb::module_::import_("numpy").attr("dtype")(to_str(to_string(dtype)));
}

Tensor borrow_array(nb::handle object, DType dtype) {
  PyArrayObject* array = as_array(object);
  const auto rank = static_cast<size_t>(PyArray_NDIM(array));
  return {TensorSpec(dtype, std::span(PyArray_DIMS(array), rank),
                     std::span(PyArray_STRIDES(array), rank)),
          Address{PyArray_DATA(array), 0}, nullptr,
          PyArray_ISWRITEABLE(array) ? Access::ReadWrite : Access::ReadOnly};
}

Tensor borrow_out(nb::handle out, nb::handle x, DType input_dtype) {
  if (!PyArray_Check(out.ptr())) wrong_type(out, "out", "a NumPy array, as the input is");
  // Equal dtypes may differ in name, as a record's and a struct's do.
  const bool same = is_opaque(input_dtype) && descr_of(out).equal(descr_of(x));
  return borrow_array(out, same ? input_dtype : dtype_of_descr(descr_of(out)));
}

nb::object keep_alive(const std::shared_ptr<void>& memory) {
  using Owner = std::shared_ptr<void>;
  return nb::capsule(new Owner(memory),
                     [](void* owner) noexcept { delete static_cast<Owner*>(owner); });
}

nb::object make_array(const Tensor& tensor, nb::object descr, nb::object base) {
  npy_intp shape[kMaxRank];
  npy_intp strides[kMaxRank];
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape);
  std::copy(tensor.byte_strides().begin(), tensor.byte_strides().end(), strides);
  const int flags = tensor.access() == Access::ReadWrite ? NPY_ARRAY_WRITEABLE : 0;
  nb::object array =
      nb::steal(PyArray_NewFromDescr(&PyArray_Type, as_descr(descr.release()), tensor.rank(), shape,
                                     strides, tensor.address().pointer(), flags, nullptr));
  if (!array.is_valid() || PyArray_SetBaseObject(as_array(array), base.release().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

nb::object call_numpy(nb::handle op, nb::handle x, nb::tuple arguments, nb::handle out,
                      nb::handle convert, nb::handle copy) {
  if (!PyArray_Check(x.ptr())) wrong_type(x, "x", "a NumPy array");
  const Tensor input = borrow_array(x, dtype_of_descr(descr_of(x)));
  Options options;
  options.convert = to_convert(convert);
  options.copy = to_optional_bool(copy, "copy");
  if (!out.is_none()) options.out = borrow_out(out, x, input.dtype());
  Call call{input, std::move(arguments), options};
  const Tensor result = run_op(op, call);
  if (options.out) return with_dense_shape(nb::borrow(out), call);
  // Fresh memory is the core's, which aligns it and asks for huge pages.
  nb::object base = result.owner() ? keep_alive(result.owner()) : nb::borrow(x);
  nb::object descr = result_descr(result.dtype(), x, input.dtype());
  return with_dense_shape(make_array(result, std::move(descr), std::move(base)), call);
}

}  // namespace

void bind_numpy(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  module.def("call_numpy", call_numpy, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none());
  module.def("core_dtype", [](nb::handle descr) {
    if (!PyArray_DescrCheck(descr.ptr())) wrong_type(descr, "dtype", "a NumPy dtype");
    const DType dtype = dtype_of_descr(descr);
    return nb::make_tuple(to_str(to_string(dtype)), dtype.size);
  });
}

}  // namespace restride::python
