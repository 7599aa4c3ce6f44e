#include "web/json.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "absl/strings/str_cat.h"
#include "base/errors.h"

namespace sonde {
namespace {

namespace util = google::protobuf::util;

constexpr char kUrlPrefix[] = "type.googleapis.com";

util::TypeResolver* Resolver() {
  static util::TypeResolver* const resolver =
      util::NewTypeResolverForDescriptorPool(kUrlPrefix, google::protobuf::DescriptorPool::generated_pool());
  return resolver;
}

std::string UrlOf(const google::protobuf::Descriptor& type) { return absl::StrCat(kUrlPrefix, "/", type.full_name()); }

}  // namespace

absl::StatusOr<std::string> JsonToBinary(const google::protobuf::Descriptor& type, const std::string& json) {
  std::string binary;
  if (json.empty()) return binary;
  const util::Status status = util::JsonToBinaryString(Resolver(), UrlOf(type), json, &binary);
  if (status.ok()) return binary;
  return Error(absl::StatusCode::kInvalidArgument, "MALFORMED_REQUEST",
               absl::StrCat("the body is not a ", type.name(), " in JSON: ", std::string(status.message())));
}

absl::StatusOr<std::string> BinaryToJson(const google::protobuf::Descriptor& type, const std::string& binary) {
  util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const util::Status status = util::BinaryToJsonString(Resolver(), UrlOf(type), binary, &json, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

}  // namespace sonde
