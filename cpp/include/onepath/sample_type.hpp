// The types in which samples may be stored.
#pragma once

namespace onepath {

enum class SampleType {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
};

}  // namespace onepath
