// NumPy's arrays.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "runtime/tensor.hpp"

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

nb::object descr_for(DType dtype) {
  const bool is_foreign = dtype.kind == DType::Kind::BFloat || dtype.kind > DType::Kind::Complex;
  if (is_foreign) nb::module_::import_("ml_dtypes");  // It teaches NumPy the name.
  return nb::module_::import_("numpy").attr("dtype")(to_str(dtype));
}

// The base of a fresh array. NumPy lets a frozen array thaw only if its base is a writable buffer.
struct Memory {
  std::shared_ptr<void> owner;
  void* start;
  int64_t bytes;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  const Memory& memory = *nb::inst_ptr<Memory>(self);
  return PyBuffer_FillInfo(view, self, memory.start, memory.bytes, 0, flags);
}

nb::object keep_alive(const Tensor& fresh) {
  return nb::cast(Memory{fresh.owner(), fresh.address().pointer(), fresh.spec().byte_count()});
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

class NumpyArrays final : public Library {
  std::optional<Tensor> borrow(nb::handle x) const override {
    if (!PyArray_CheckExact(x.ptr())) return std::nullopt;
    PyArrayObject* array = as_array(x);
    const auto rank = static_cast<size_t>(PyArray_NDIM(array));
    return Tensor({dtype_of_descr(descr_of(x)), std::span(PyArray_DIMS(array), rank),
                   std::span(PyArray_STRIDES(array), rank)},
                  Address{PyArray_DATA(array), 0}, nullptr,
                  PyArray_ISWRITEABLE(array) ? Access::ReadWrite : Access::ReadOnly);
  }

  nb::object view(nb::handle x, const Tensor& view) const override {
    return make_array(view, nb::borrow(descr_of(x)), nb::borrow(x));
  }

  // The core aligns the memory and asks for huge pages. An input's dtype has its fields too.
  Made make(const TensorSpec& spec, nb::handle like, bool has_its_dtype) const override {
    const Tensor fresh = allocate_tensor(spec, nullptr);
    nb::object descr = has_its_dtype ? nb::borrow(descr_of(like)) : descr_for(spec.dtype());
    return {make_array(fresh, std::move(descr), keep_alive(fresh)), fresh};
  }
};

constinit const NumpyArrays kNumpyArrays;

}  // namespace

const Library& numpy_arrays() { return kNumpyArrays; }

nb::object to_numpy(const Tensor& tensor) {
  return make_array(tensor, descr_for(tensor.dtype()), keep_alive(tensor));
}

DType to_dtype(nb::handle dtype) {
  return PyArray_DescrCheck(dtype.ptr()) ? dtype_of_descr(dtype) : torch_dtype(dtype);
}

void bind_numpy(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {}};
  const nb::class_<Memory> memory(module, "_Memory", nb::type_slots(slots));
  module.def("dtype_name", [](nb::handle dtype) { return to_str(to_dtype(dtype)); });
}

}  // namespace restride::python
