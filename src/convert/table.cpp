#include "convert/table.h"

#include <cmath>
#include <limits>
#include <mutex>
#include <set>

#include "config/backbone_config.h"
#include "convert/sources.h"
#include "formats/csv.h"
#include "formats/regression_record.h"
#include "formats/typed_number.h"
#include "media/jpeg.h"

namespace headway {
namespace {

struct Columns {
  std::size_t image = 0;
  std::vector<std::size_t> labels;
  std::vector<std::string> names;  // Of the labels.
};

struct Row {
  std::string path;
  std::vector<double> labels;
};

// In order of preference.
std::vector<std::string> image_column_names(const TableConversion& request) {
  if (!request.image_column.empty()) return {request.image_column};
  return {"image", "filename", "file_name", "file", "image_path", "image_name", "path", "image_id"};
}

// One that has the very name wins over those that differ in case.
std::optional<std::size_t> find_column(const std::vector<std::string>& header, const std::string& name) {
  const bool is_exact = std::ranges::count(header, name) > 0;
  const auto matches = [&](const std::string& cell) { return is_exact ? cell == name : is_column_named(cell, name); };
  if (std::ranges::count_if(header, matches) > 1)
    throw UserError("two columns are named " + name, "", "rename one of them");
  const auto found = std::ranges::find_if(header, matches);
  return found == header.end() ? std::nullopt : std::optional<std::size_t>(found - header.begin());
}

Columns choose_columns(const std::vector<std::string>& header, const TableConversion& request) {
  Columns columns;
  for (const std::string& name : image_column_names(request)) {
    const auto found = find_column(header, name);
    columns.image = found.value_or(0);
    if (found) break;
  }
  for (const std::string& list : request.label_columns) {
    for (const std::string& name : find_column(header, list) ? std::vector{list} : split(list, ',')) {
      const auto found = find_column(header, std::string(trim(name)));
      if (!found) throw UserError("there is no column named " + name, "", "choose from " + printable(join(header)));
      columns.labels.push_back(*found);
    }
  }
  for (std::size_t i = 0; request.label_columns.empty() && i < header.size(); ++i) {
    if (i != columns.image && !header[i].empty()) columns.labels.push_back(i);
  }
  if (columns.labels.empty()) throw UserError("there is no column of labels", "", "give each one a name in the header");
  for (const std::size_t i : columns.labels) columns.names.push_back(valid_utf8(header[i]));
  return columns;
}

std::string cell_of(const CsvRow& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : "";
}

char decimal_mark(const CsvFile& table, const Columns& columns, const TableConversion& request) {
  if (request.decimal == "." || request.decimal == ",") return request.decimal[0];
  if (!request.decimal.empty())
    throw UserError("the decimal mark cannot be " + request.decimal, "--decimal", "give . or ,");
  DecimalMark mark;
  table.for_each_row([&](const CsvRow& row) {
    for (const std::size_t column : columns.labels) mark.consider(cell_of(row, column));
  });
  return located(request.csv, [&] { return mark.decide(); });
}

std::vector<double> read_labels(const CsvRow& row, const Columns& columns, char mark) {
  std::vector<double> labels;
  for (const std::size_t column : columns.labels) {
    const std::string cell = cell_of(row, column);
    const auto value = parse_typed_number(cell, mark);
    if (!value || std::abs(*value) > std::numeric_limits<float>::max()) {
      throw UserError(concat(columns.names[labels.size()], " is ",
                             cell.empty() ? "empty" : concat('"', printable(cell.substr(0, 60)), '"'),
                             ", and must be a plain number"),
                      "", "correct the cell, remove the row, or name only columns of numbers in --label_columns");
    }
    labels.push_back(*value);
  }
  return labels;
}

// Tables often leave the ending out.
std::string find_listed_image(FileSystem& files, const std::string& folder, const std::string& name) {
  for (const char* ending : {"", ".jpg", ".jpeg", ".png"}) {
    if (std::string path = find_image(files, folder, name + ending); !path.empty()) return path;
  }
  return "";
}

std::string settings_for(const std::set<std::pair<std::int64_t, std::int64_t>>& sizes, std::size_t labels) {
  const auto [height, width] = *sizes.begin();
  const bool is_one_size = sizes.size() == 1;
  const bool needs_resize = !is_one_size || std::min(height, width) < kMinInputSide || std::max(height, width) > 1024;
  return concat("task.label_shape=[", labels,
                "],task.image_size=", is_one_size ? concat("[", height, ",", width, "]") : "null",
                needs_resize ? ",task.model.input_size=[320,320]" : "");
}

}  // namespace

Converted convert_table(FileSystem& files, const TableConversion& request, const ShardPlan& plan) {
  require_folder(files, request.images, "give --images the folder that holds the pictures");
  const CsvFile table(files, request.csv, image_column_names(request),
                      "name the column of file names with --image_column");
  const Columns columns = located(concat(request.csv, ", line ", table.header().line),
                                  [&] { return choose_columns(table.header().cells, request); });
  const char mark = decimal_mark(table, columns, request);

  std::vector<Row> rows;
  Tally missing;
  table.for_each_row([&](const CsvRow& row) {
    const std::string name = cell_of(row, columns.image);
    std::string path = find_listed_image(files, request.images, name);
    if (path.empty()) return missing.add(concat(request.csv, ", line ", row.line, ": \"", printable(name), '"'));
    rows.push_back({.path = std::move(path), .labels = read_labels(row, columns, mark)});
  });
  if (missing.count() > 0 && (rows.empty() || !request.skip_missing)) {
    throw UserError(concat(request.images, " lacks the image of ", count_of(missing.count(), "row")), missing.first(),
                    "correct the name or --images, or add --skip_missing to leave such rows out");
  }
  if (rows.empty()) throw UserError("the table has no rows below its header", request.csv, "export it again");
  missing.warn("row", "left out, for a missing image");

  std::mutex mutex;
  std::set<std::pair<std::int64_t, std::int64_t>> sizes;
  std::set<std::int64_t> turned;
  Converted converted = write_shards(files, plan, std::ssize(rows), [&](std::int64_t i) {
    const std::string encoded = files.read_all(rows[i].path);
    const ImageSize size = located(rows[i].path, [&] { return read_image_size(encoded); });
    const bool is_turned = is_shown_turned(encoded);
    std::string record = serialize_regression_record(encoded, rows[i].labels, columns.names);
    const std::scoped_lock lock(mutex);
    sizes.emplace(size.height, size.width);
    if (is_turned) turned.insert(i);
    return record;
  });
  Tally rotated;
  for (const std::int64_t i : turned) rotated.add(rows[i].path);
  rotated.warn("image",
               "with an EXIF orientation, which is ignored: if the labels are positions in what a viewer shows, "
               "save them upright (mogrify -auto-orient) and convert again");
  converted.skipped = missing.count();
  converted.settings = settings_for(sizes, columns.labels.size());
  return converted;
}

}  // namespace headway
