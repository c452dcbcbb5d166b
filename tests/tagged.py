"""EXIF and XMP for test pictures."""

from PIL import ExifTags, Image


def exif_with(original=None, digitized=None, modified=None, position=None):
    exif = Image.Exif()
    dates = {ExifTags.Base.DateTimeOriginal: original, ExifTags.Base.DateTimeDigitized: digitized}
    details = {tag: text for tag, text in dates.items() if text is not None}
    if details:
        exif[ExifTags.IFD.Exif] = details
    if modified:
        exif[ExifTags.Base.DateTime] = modified
    if position:
        latitude, longitude = position
        exif[ExifTags.IFD.GPSInfo] = {
            ExifTags.GPS.GPSLatitudeRef: "S" if latitude < 0 else "N",
            ExifTags.GPS.GPSLatitude: sexagesimal(latitude),
            ExifTags.GPS.GPSLongitudeRef: "W" if longitude < 0 else "E",
            ExifTags.GPS.GPSLongitude: sexagesimal(longitude),
        }
    return exif.tobytes()


def sexagesimal(degrees):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return (*divmod(float(minutes), 60), round(float(seconds), 4))


def xmp_with(attributes="", elements=""):
    return f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {attributes}>{elements}</rdf:Description>
</rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()
