// Turns a fuzzer's bytes into edits of a valid message. Requests made that way get past the first checks, which raw
// bytes almost never do.
#pragma once

#include <google/protobuf/message.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace sonde::fuzz {

inline void Require(bool holds, const std::string& what, const google::protobuf::Message& input) {
  if (holds) return;
  std::cerr << what << "\nfor " << input.ShortDebugString() << "\n";
  std::abort();
}

class Editor {
 public:
  Editor(const std::uint8_t* data, std::size_t size) : bytes_(data, size) {}

  bool spent() const { return bytes_.empty(); }

  // 0 once the bytes are spent.
  int Below(int count) {
    std::int64_t value = 0;
    for (std::int64_t reach = 1; reach < count && !spent(); reach *= 256, bytes_ = bytes_.subspan(1)) {
      value += reach * bytes_.front();
    }
    return value % count;
  }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  double Number() {
    using Limits = std::numeric_limits<double>;
    switch (Below(4)) {
      case 0:
        return Below(12);
      case 1:
        return (Below(256) - 64) / 10.0;
      case 2:
        return std::pow(10.0, Below(640) - 320) * (Below(4) == 0 ? -1 : 1);
      default:
        return OneOf({Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(), Limits::lowest(),
                      Limits::denorm_min(), -0.0, 1.0 / 3, 1 + 0x1p-52, 1e150});
    }
  }

  void Edit(google::protobuf::Message& message, int most) {
    for (int edits = Below(most + 1); edits > 0; --edits) EditField(message, 0);
  }

 private:
  using Field = google::protobuf::FieldDescriptor;

  // Counts are small or past every limit. Those between are valid but slow, and find nothing more.
  std::int64_t Whole() {
    if (Below(4) > 0) return Below(12);
    return OneOf<std::int64_t>({-1, -7, 0x7FFFFFFF, 0xFFFFFFFF, 1LL << 52, INT64_MAX, INT64_MIN});
  }

  std::string Text() {
    if (Below(8) == 0) return std::string(Below(300), static_cast<char>(Below(128)));
    return OneOf({"",           "p0",        "p1",          "p2",   "p3",       "y",      "z",
                  "y[1]",       "label 0",   "label 1",     "s",    "1",        "2",      "3",
                  "parameters", "responses", "constraints", "pool", "strategy", "budget", "é\"'=<"});
  }

  void EditField(google::protobuf::Message& message, int depth) {
    const google::protobuf::Reflection& access = *message.GetReflection();
    if (message.GetDescriptor()->field_count() == 0 || depth > 8) return;
    // Half the edits go to a field that is set.
    std::vector<const Field*> set;
    access.ListFields(message, &set);
    const Field* field = !set.empty() && Below(2) == 0
                             ? set[Below(set.size())]
                             : message.GetDescriptor()->field(Below(message.GetDescriptor()->field_count()));
    if (Below(16) == 15) return access.ClearField(&message, field);
    const int size = field->is_repeated() ? access.FieldSize(message, field) : 0;
    const int index = Below(size + 1);
    using google::protobuf::Reflection;
    const auto put = [&](auto single, auto repeated, auto add, auto value) {
      if (!field->is_repeated()) return (access.*single)(&message, field, value);
      return index < size ? (access.*repeated)(&message, field, index, value) : (access.*add)(&message, field, value);
    };
    switch (field->cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        return EditField(!field->is_repeated() ? *access.MutableMessage(&message, field)
                         : index < size        ? *access.MutableRepeatedMessage(&message, field, index)
                                               : *access.AddMessage(&message, field),
                         depth + 1);
      case Field::CPPTYPE_DOUBLE:
        return put(&Reflection::SetDouble, &Reflection::SetRepeatedDouble, &Reflection::AddDouble, Number());
      case Field::CPPTYPE_STRING:
        return put(&Reflection::SetString, &Reflection::SetRepeatedString, &Reflection::AddString, Text());
      case Field::CPPTYPE_BOOL:
        return put(&Reflection::SetBool, &Reflection::SetRepeatedBool, &Reflection::AddBool, Below(2) == 0);
      case Field::CPPTYPE_ENUM:
        return put(&Reflection::SetEnumValue, &Reflection::SetRepeatedEnumValue, &Reflection::AddEnumValue, Whole());
      case Field::CPPTYPE_INT32:
        return put(&Reflection::SetInt32, &Reflection::SetRepeatedInt32, &Reflection::AddInt32, Whole());
      case Field::CPPTYPE_INT64:
        return put(&Reflection::SetInt64, &Reflection::SetRepeatedInt64, &Reflection::AddInt64, Whole());
      case Field::CPPTYPE_UINT32:
        return put(&Reflection::SetUInt32, &Reflection::SetRepeatedUInt32, &Reflection::AddUInt32, Whole());
      case Field::CPPTYPE_UINT64:
        return put(&Reflection::SetUInt64, &Reflection::SetRepeatedUInt64, &Reflection::AddUInt64, Whole());
      case Field::CPPTYPE_FLOAT:
        return;  // the API has none
    }
  }

  std::span<const std::uint8_t> bytes_;
};

// A message as a server would get it. Editing a map as a list can leave it in a state that no wire form has.
template <typename Message>
Message OverTheWire(const Message& message) {
  Message received;
  Require(received.ParseFromString(message.SerializeAsString()), "it does not parse", message);
  return received;
}

}  // namespace sonde::fuzz
