// Prints docs/api.md, the API reference, from the comments in sonde/v1.
import { execFileSync } from "node:child_process";
import {
  createFileRegistry,
  type DescEnum,
  type DescField,
  type DescMessage,
  fromBinary,
  ScalarType,
} from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { getComments } from "@bufbuild/protoplugin";

const PACKAGE = "sonde.v1.";
const SUBJECTS = {
  session: "Sessions",
  space: "Parameters and responses",
  trial: "Trials",
  analysis: "Predictions and analysis",
  strategy: "Strategies",
  surrogate: "Surrogates",
  table: "Bulk data",
  admin: "Export and backup",
};

type Named = DescMessage | DescEnum;

const prose = (item: Parameters<typeof getComments>[0]) =>
  (getComments(item).leading ?? "").trim().replaceAll("\n ", "\n");
const cell = (text: string) => text.replaceAll("\n", " ").replaceAll("|", "\\|");
const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
const nameOf = (type: Named) => type.typeName.replace(PACKAGE, "");

function link(type: Named) {
  if (!type.typeName.startsWith(PACKAGE)) return type.typeName;
  return `[${nameOf(type)}](#${nameOf(type).replaceAll(".", "").toLowerCase()})`;
}

function typeOf(field: DescField) {
  const named = field.message ?? field.enum;
  const element = named ? link(named) : ScalarType[field.scalar ?? 0].toLowerCase();
  if (field.fieldKind === "map") return `map of ${element}`;
  if (field.fieldKind === "list") return `list of ${element}`;
  if (field.oneof) return `${element}, as \`${field.oneof.name}\``;
  return field.proto.proto3Optional ? `optional ${element}` : element;
}

function enumSection(type: DescEnum) {
  const rows = type.values.map((value) => [`\`${value.name}\``, prose(value)]);
  return [`### ${nameOf(type)}`, prose(type), table(["Value", "Meaning"], rows)];
}

function messageSection(type: DescMessage): string[] {
  const rows = type.fields.map((field) => [`\`${field.name}\``, typeOf(field), prose(field)]);
  return [
    `### ${nameOf(type)}`,
    prose(type),
    ...(rows.length ? [table(["Field", "Type", "Meaning"], rows)] : []),
    ...type.oneofs.map((oneof) => `\`${oneof.name}\` is at most one of its fields. ${prose(oneof)}`),
    ...type.nestedEnums.flatMap(enumSection),
    ...type.nestedMessages.flatMap(messageSection),
  ];
}

const image = execFileSync("buf", ["build", "proto", "--as-file-descriptor-set", "--output=-"]);
const files = [...createFileRegistry(fromBinary(FileDescriptorSetSchema, image)).files];
const titles = new Map(Object.entries(SUBJECTS).map(([name, title]) => [`sonde/v1/${name}`, title]));
for (const file of files) {
  if (file.name.startsWith("sonde/v1/") && file.messages.length && !titles.has(file.name)) {
    throw new Error(`${file.name}.proto needs a title in SUBJECTS`);
  }
}

const sections = [
  "# API reference",
  "Generated from the comments in `proto/sonde/v1/` by `npm run reference`. The same calls are served as " +
    "[gRPC](languages.md) and as [JSON over HTTP](http.md).",
  ...files
    .flatMap((file) => file.services)
    .flatMap((service) => [
      `## ${service.typeName}`,
      prose(service),
      table(
        ["Call", "Does", "Request", "Reply"],
        service.methods.map((method) => [`\`${method.name}\``, prose(method), link(method.input), link(method.output)]),
      ),
    ]),
  ...[...titles].flatMap(([name, title]) => [
    `## ${title}`,
    ...files.filter((file) => file.name === name).flatMap((file) => file.messages.flatMap(messageSection)),
  ]),
];
console.log(sections.join("\n\n"));
