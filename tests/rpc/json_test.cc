#include "web/json.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/message_differencer.h>

#include <cmath>
#include <random>

#include "rpc/service.h"
#include "sonde/v1/service.pb.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

namespace pb = google::protobuf;
using pb::util::MessageDifferencer;

// Sets about two fields in three, of every type, to awkward values.
void FillAtRandom(pb::Message& message, std::mt19937_64& random, int depth) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& access = *message.GetReflection();
  const auto number = [&] { return std::ldexp(static_cast<int>(random()), random() % 200 - 100); };
  const auto text = [&] { return "a\"\\\n\x01<µ>,null{" + std::to_string(random()); };
  if (&type == pb::Value::descriptor()) {
    auto& value = static_cast<pb::Value&>(message);
    return random() % 2 == 0 ? value.set_number_value(number()) : value.set_string_value(text());
  }
  const bool is_time = type.name() == "Timestamp" || type.name() == "Duration";
  if (is_time) return access.SetInt64(&message, type.field(0), random() % 2'000'000'000);
  if (type.name() == "FieldMask") return;

  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor* field = type.field(i);
    const bool many = field->is_repeated();
    const int count = type.options().map_entry() ? 1 : depth > 4 ? 0 : random() % 3;
#define SONDE_PUT(Type, value) \
  many ? access.Add##Type(&message, field, value) : access.Set##Type(&message, field, value)
    for (int k = 0; k < count; ++k) {
      using Field = pb::FieldDescriptor;
      const Field::CppType kind = field->cpp_type();
      if (kind == Field::CPPTYPE_DOUBLE) SONDE_PUT(Double, number());
      if (kind == Field::CPPTYPE_INT32) SONDE_PUT(Int32, random());
      if (kind == Field::CPPTYPE_UINT32) SONDE_PUT(UInt32, random());
      if (kind == Field::CPPTYPE_INT64) SONDE_PUT(Int64, random());
      if (kind == Field::CPPTYPE_UINT64) SONDE_PUT(UInt64, random());
      if (kind == Field::CPPTYPE_BOOL) SONDE_PUT(Bool, true);
      if (kind == Field::CPPTYPE_ENUM) SONDE_PUT(EnumValue, random() % field->enum_type()->value_count());
      if (kind == Field::CPPTYPE_STRING) SONDE_PUT(String, text());
      if (kind == Field::CPPTYPE_MESSAGE) {
        FillAtRandom(many ? *access.AddMessage(&message, field) : *access.MutableMessage(&message, field), random,
                     depth + 1);
      }
    }
#undef SONDE_PUT
  }
}

TEST(ToJson, AgreesWithProtobufsPrinterAndReadsBack) {
  pb::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::mt19937_64 random(1);
  for (int i = 0; i < 10 * Service::descriptor().method_count(); ++i) {
    const pb::Descriptor& type = *Service::descriptor().method(i / 10)->output_type();
    const pb::Message& prototype = *pb::MessageFactory::generated_factory()->GetPrototype(&type);
    const std::unique_ptr<pb::Message> message(prototype.New()), read_back(prototype.New());
    FillAtRandom(*message, random, 0);
    const std::string ours = ToJson(*message);
    std::string theirs;
    ASSERT_TRUE(pb::util::MessageToJsonString(*message, &theirs, options).ok());
    const pb::Struct our_tree = Json("$0", ours), their_tree = Json("$0", theirs);
    ASSERT_TRUE(MessageDifferencer::Equals(our_tree, their_tree)) << ours << theirs;
    ASSERT_TRUE(read_back->ParseFromString(Ok(JsonToBinary(type, ours))));
    ASSERT_TRUE(MessageDifferencer::Equals(*message, *read_back)) << ours;
  }
}

TEST(ToJson, NumbersAreShortAndWholeOnesHaveNoExponent) {
  const v1::Series series = Json(R"({"values": [0.1, 1e6, -3, 1e-19, 1e300, "-Infinity"]})");
  EXPECT_EQ(ToJson(series), "{\"values\":[0.1,1000000,-3,1e-19,1e+300,\"-Infinity\"],\"gaps\":[]}\n");
}

}  // namespace
}  // namespace sonde::test
