// Strings as exec and posix_spawn take them.
#pragma once

#include <string>
#include <vector>

namespace sonde {

// Ends with a null pointer. Valid for as long as `strings` is.
inline std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace sonde
